"""`mcbound schema`"""

import click


@click.command(short_help="Print the JSON Schema of a spec, for editors.")
def schema() -> None:
    """Print the JSON Schema of a spec, which gives editors completion and hints.

    \b
    Example:
      mcbound schema > mcbound.schema.json
    and start each spec with the line
      # yaml-language-server: $schema=mcbound.schema.json
    """
    import json

    from mcbound.spec.schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))
