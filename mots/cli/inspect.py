"""Commands that show how a run would be set up."""

from mots.cli import options


def config(base: options.ConfigName = "default", assignments: options.Assignments = None) -> None:
    """Print the settings as YAML, ready to edit and pass to --config."""
    import yaml

    from mots.config import load_config

    print(yaml.safe_dump(load_config(base, assignments or ()).model_dump(), sort_keys=False), end="")
