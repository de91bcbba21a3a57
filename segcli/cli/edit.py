"""`segcli edit`."""

from pathlib import Path

import click

from segcli.cli.options import PATH, checkpoint_option, model_option, prior_channel_option
from segcli.cli.terminal import Terminal, note, show_warnings
from segcli.warnings import unshown


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option(
    "--audit",
    "sample_size",
    type=click.IntRange(min=1),
    metavar="N",
    help="Check a random sample of N predicted masks, by which measure corrects its totals.",
)
@model_option
@checkpoint_option
@prior_channel_option
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port on 127.0.0.1.  [default: 8642, or any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def edit(
    folder: Path,
    sample_size: int | None,
    model: str,
    checkpoint: str | None,
    prior_channel: int | None,
    port: int | None,
    no_browser: bool,
) -> None:
    """Label pictures in the browser, and let a model that learns from them take over.

    DIR is a data folder, or just a folder of photos. Save a few masks, press Learn, and the other
    pictures open with a suggestion. All is kept inside DIR, where train and predict read it. The
    photos are never changed.

    \b
      segcli edit photos
      segcli edit photos --model mine.json
      segcli edit thousands --audit 30
    """
    import threading
    import webbrowser
    from importlib import import_module

    from segcli.batch.measuring.audit import drawn
    from segcli.editor.app import create_app
    from segcli.editor.folder.workspace import Workspace
    from segcli.editor.guard import Tokens
    from segcli.editor.learning import Learning
    from segcli.editor.picture_list import PictureList
    from segcli.editor.server import HOST, listen, server_for
    from segcli.editor.suggester import latest_suggester
    from segcli.model.loading import load_model

    workspace = Workspace(folder, prior_channel)
    loaded = load_model(model, checkpoint=checkpoint)
    audit = drawn(folder, sample_size, Terminal(), workspace.inside) if sample_size else None
    pictures = PictureList(Workspace(audit.folder) if audit else workspace, loaded, audit)
    dataset, learning, tokens = pictures.scan(), Learning(pictures), Tokens()
    with listen(port) as listener:
        for network in loaded.checkpoints:
            note(f"Loading {network}...")
        loaded.prepare(loaded.all_fits)
        import_module("sklearn.neural_network")  # The first stroke should not wait for it.
        if audit:
            size = f"{len(audit.names):,} of {audit.population:,}"
            note(f"Auditing {size}. Then run: {audit.command}")
        else:
            pictures.suggester = latest_suggester(loaded, Path(model), learning.path)
            pictures.adopt_classes(loaded.classes)
            if dataset.masks or dataset.shapes:
                note(f"Labels: {dataset.meaning}.")
        if pictures.suggester:
            pictures.suggester.report_unmatched(pictures.classes)
        show_warnings(*unshown(), *dataset.left_out)
        server = server_for(create_app(pictures, learning, Path(model).name, tokens), listener)
        address = f"http://{HOST}:{server.port}/?token="
        click.echo(address + tokens.printed)
        note(f"Editing {folder}. Every stroke is kept as you draw it; Ctrl+C stops.")
        if not no_browser:  # It gets a thread, since a browser that runs in the terminal blocks.
            first_visit = address + tokens.single_use()
            threading.Thread(target=webbrowser.open, args=[first_visit], daemon=True).start()
        try:
            server.serve_forever()
        finally:
            learning.cancel()
