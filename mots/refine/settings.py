from mots.settings import Settings


class RefineSettings(Settings):
    pass
