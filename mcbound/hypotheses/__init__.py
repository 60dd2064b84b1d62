"""What theorems assume of a chain. Each check gives a Fact that holds, fails or stays open."""
