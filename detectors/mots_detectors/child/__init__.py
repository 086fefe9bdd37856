"""The code that runs in a child process, in the environment of Detectron2 or MMDetection.

That environment has no mots, and an older Python. So these modules import only each other, NumPy, torch and the
framework, and keep to the language of Python 3.10.
"""
