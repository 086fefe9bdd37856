"""Commands that show how a run would be set up."""

from mots.cli import options


def config(base: options.ConfigName = "default", assignments: options.Assignments = None) -> None:
    """Print the settings as YAML, ready to edit and pass to --config."""
    import yaml

    from mots.config import load_config
    from mots.settings import Settings
    from mots.tracker import Tracker

    tracker = Tracker(config=load_config(base, assignments or ()))
    values = tracker.config.model_dump()
    if isinstance(settings := getattr(tracker.associator, "settings", None), Settings):
        values["associator"] |= settings.model_dump()
    print(yaml.safe_dump(values, sort_keys=False), end="")
