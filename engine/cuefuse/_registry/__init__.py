"""Finding plugins, and turning a name with options into a component."""
