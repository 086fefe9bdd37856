"""Scoring, data sets and submissions. The metrics are TrackEval's.

Load a sequence's ground truth once, and score any number of results against it:

    from mots.evaluation import load_truth, pool

    truth = load_truth("KITTI_MOTS/instances_txt/0017.txt")  # MOTS text or PNGs, or MOTChallenge's gt/gt.txt
    scores = truth.score(pipeline.track("KITTI_MOTS/training/image_02/0017"))  # any iterable of FrameResult
    pool([scores])["pedestrian"]["HOTA"]                     # one sequence
    pool([scores, other_scores])["pedestrian"]["IDSW"]       # several, pooled as the benchmarks do

`pool` gives `{class: {metric: value}}` under the benchmark's class names ("car", "pedestrian"), with rates in percent:
HOTA, DetA, AssA, LocA, sMOTSA, MOTSA, MOTSP, IDF1, IDSW, TP, FP, FN, MT, ML, Frag. Against box ground truth, masks are
scored by their tight boxes, the truth is clipped to the image, and MOTA and MOTP replace the three mask rates.
`scores.events("pedestrian")` lists each switch, miss and false positive.

`evaluate(truth, result).to_dict()` scores files or folders of any benchmark, and is what `mots eval --json` prints.
"""

from mots.evaluation.report import Report, evaluate
from mots.evaluation.scoring import Scores, Truth, pool
from mots.evaluation.truth import load_truth

__all__ = ["Report", "Scores", "Truth", "evaluate", "load_truth", "pool"]
