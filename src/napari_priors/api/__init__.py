"""The public verbs, and the tables of methods that docks and commands read."""
