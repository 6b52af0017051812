"""`shallownet app`."""

import argparse
from pathlib import Path

from shallownet.cli.console import Commands, tell


def add_commands(commands: Commands) -> None:
    summary = "fit, explore and export models in the browser"
    command = commands.add_parser(
        "app",
        help=summary,
        description=f"{summary.capitalize()}. The app runs on this machine, and nothing leaves it.",
    )
    command.add_argument(
        "--port", type=int, metavar="N", help="the port to listen on; if in use, any free one"
    )
    command.add_argument(
        "--folder",
        type=Path,
        metavar="DIR",
        help="where to keep tables and fits (default: in your own data folder)",
    )
    command.add_argument("--no-browser", action="store_true", help="only print the link")
    command.set_defaults(run=_serve)


def _serve(options: argparse.Namespace) -> None:
    from shallownet.app.server import serve
    from shallownet.app.store import WorkFolder

    folder = WorkFolder(options.folder)

    def announce(link: str) -> None:
        print(link, flush=True)
        tell("The app runs at this link until you press Ctrl+C here.")
        tell(f"Your work is kept in {folder.path}")

    serve(options.port, folder, announce, browser=not options.no_browser)
