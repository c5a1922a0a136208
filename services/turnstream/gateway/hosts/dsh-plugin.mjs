// Users' DSH files name this path, so it must stay.
export * from "../../hosts/dsh-plugin.mjs";
