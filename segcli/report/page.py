"""An evaluation as one HTML page, with no script and nothing to fetch."""

from base64 import b64encode
from html import escape
from importlib.resources import files
from string import Template

from segcli.batch.thumbnails import Thumbnails
from segcli.imaging import overlay
from segcli.report.comparison import colour, comparison_svg
from segcli.report.scores import caption, cell, shown, title
from segcli.training.scores import Evaluation


def page_html(evaluation: Evaluation) -> str:
    rows, gallery = evaluation.rows, evaluation.gallery
    total = len(rows[0].per_image)
    keys = {
        "marked foreground": overlay.MARKED,
        "marked background, or wrongly included": overlay.SURPLUS,
        "missed": overlay.MISSED,
    }
    return Template(files("segcli.report").joinpath("page.html").read_text("utf-8")).substitute(
        caption=escape(" ".join(caption(evaluation))),
        table=_table(evaluation),
        failures=_failures(evaluation.failures),
        legend=" ".join(_key(colour(place), row.name) for place, row in enumerate(rows)),
        plot=comparison_svg(evaluation),
        extent=f"The worst {len(gallery)} of {total} images" if len(gallery) < total else "Ordered",
        ranking=escape(f"{title(evaluation.headline)} of {rows[0].name}"),
        keys=" ".join(_key(f"rgb{rgb}", meaning) for meaning, rgb in keys.items()),
        gallery="\n".join(_card(evaluation, name, each) for name, each in gallery.items()),
    )


def _table(evaluation: Evaluation) -> str:
    measures = evaluation.measures
    head = "".join(f"<th>{escape(title(measure))}</th>" for measure in measures)
    lines = [f"<thead><tr><th>Model</th>{head}</tr></thead>"]
    for place, row in enumerate(evaluation.rows):
        cells = (cell(row, measure) for measure in measures)
        figures = "".join(f"<td>{mean} <small>{interval}</small></td>" for mean, interval in cells)
        lines.append(f"<tr><th>{_key(colour(place), row.name)}</th>{figures}</tr>")
    return f"<table>{''.join(lines)}</table>"


def _failures(messages: list[str]) -> str:
    items = "".join(f"<li>{escape(message)}</li>" for message in messages)
    return f'<h2>Not scored</h2><ul class="failures">{items}</ul>' if messages else ""


def _card(evaluation: Evaluation, name: str, thumbnails: Thumbnails) -> str:
    figures = [_figure(thumbnails.picture, "Picture"), _figure(thumbnails.prompt, "Prompt")]
    for row in evaluation.rows:
        mask, errors = thumbnails.rows[row.name]
        scores = row.per_image[name]
        losses = ", ".join(
            f"{title(each).removesuffix(' %')} {shown(each, scores[each])}%"
            for each in ("grabcut", "pascal")
        )
        figures += [
            _figure(mask, f"Mask: {row.name}", "mask"),
            _figure(errors, f"Errors: {losses}"),
        ]
    return f"<article><h3>{escape(name)}</h3><div>{''.join(figures)}</div></article>"


def _figure(jpeg: bytes, text: str, kind: str = "") -> str:
    image = f'<img src="data:image/jpeg;base64,{b64encode(jpeg).decode()}" alt="{escape(text)}">'
    return f'<figure class="{kind}">{image}<figcaption>{escape(text)}</figcaption></figure>'


def _key(css_colour: str, text: str) -> str:
    return f'<span class="key"><i style="background:{css_colour}"></i>{escape(text)}</span>'
