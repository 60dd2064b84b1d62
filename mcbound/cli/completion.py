"""`mcbound completion`"""

import click


@click.command(short_help="Print a shell's tab-completion script.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that gives a shell tab completion.

    \b
    Example, for ~/.bashrc:
      eval "$(mcbound completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(ctx.find_root().command, {}, "mcbound", "_MCBOUND_COMPLETE", f"{shell}_source")
