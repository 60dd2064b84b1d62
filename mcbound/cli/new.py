"""`mcbound new`"""

from pathlib import Path

import click

from mcbound.errors import InputError


def gallery() -> dict[str, Path]:
    """Returns the starter specs by name. A wheel carries them in the package, and a checkout in specs/."""
    package = Path(__file__).parents[1]
    folder = package / "gallery" if (package / "gallery").is_dir() else package.parent / "specs"
    return dict(sorted((path.stem, path) for path in folder.glob("*.yaml")))


def _complete(ctx: click.Context, param: click.Parameter, prefix: str) -> list[str]:
    return [name for name in gallery() if name.startswith(prefix)]


@click.command(short_help="Print a commented starter spec, or list them.")
@click.argument("name", required=False, shell_complete=_complete)
def new(name: str | None) -> None:
    """Print the starter spec NAME. With no name, list them.

    \b
    Example:
      mcbound new birth-death > queue.yaml
    """
    from difflib import get_close_matches

    import yaml

    specs = gallery()
    if name is None:
        for stem, path in specs.items():
            title = yaml.load(path.read_bytes(), yaml.BaseLoader).get("name", "")
            click.echo(f"{stem:{max(map(len, specs))}}  {title}")
    elif name in specs:
        click.echo(specs[name].read_bytes(), nl=False)
    else:
        guess = "".join(f"did you mean {near}? " for near in get_close_matches(name, specs, 1))
        raise InputError(f"there is no starter spec {name}; {guess}`mcbound new` lists them")
