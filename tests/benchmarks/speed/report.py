"""The table, in Markdown, and its plot."""

HEADER = "| what | turnstream | against | ratio | target |\n|---|---|---|---|---|"


def _number(value, unit):
    digits = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return digits + (unit if unit in ("/s", "×") else f" {unit}")


def line(row):
    compared = row.theirs is not None
    against = f"{row.against}: {_number(row.theirs, row.unit)}" if compared else ""
    ratio = f"{row.figure:.2f}×" if compared else ""
    bound = _number(row.at_least or row.at_most, "×" if compared else row.unit)
    target = f"{'≥' if row.at_least else '≤'} {bound}{'' if row.met else ', **missed**'}"
    return f"| {row.what} | {_number(row.ours, row.unit)} | {against} | {ratio} | {target} |"


def plot(rows, file):
    from matplotlib import pyplot, ticker

    rows = [row for row in reversed(rows) if row.theirs is not None]
    figure, axes = pyplot.subplots(figsize=(9, 0.45 * len(rows) + 1), layout="constrained")
    for place, row in enumerate(rows):
        bound = row.at_least or row.at_most
        colour = "#2a7f62" if row.met else "#c0392b"
        axes.barh(place, row.figure - 1, left=1, height=0.55, color=colour)
        axes.plot(bound, place, "k>" if row.at_least else "k<")
        axes.text(max(row.figure, bound, 1) * 1.08, place, f"{row.figure:.2f}×", va="center")
    axes.set_yticks(range(len(rows)), [row.what for row in rows])
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g×"))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_xlabel("ratio to the baseline; each arrow is a target, and points to its good side")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, dpi=90)
