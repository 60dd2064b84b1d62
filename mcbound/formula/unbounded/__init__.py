"""A formula over a whole region, which may reach to infinity: enclosures, infima and series."""
