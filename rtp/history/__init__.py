"""Past runs, from a store or a table, grouped and with their attributes chosen: what models learn from."""
