// Users' DSH files name this path, so it must stay.
export * from "../../hosts/dsh-widget.mjs";
