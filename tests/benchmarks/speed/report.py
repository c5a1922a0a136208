"""The table, in Markdown."""

HEADER = "| what | turnstream | against | ratio |\n|---|---|---|---|"


def _number(value, unit):
    digits = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return digits + (unit if unit in ("/s", "×") else f" {unit}")


def line(row):
    compared = row.theirs is not None
    against = f"{row.against}: {_number(row.theirs, row.unit)}" if compared else ""
    ratio = f"{row.figure:.2f}×" if compared else ""
    return f"| {row.what} | {_number(row.ours, row.unit)} | {against} | {ratio} |"
