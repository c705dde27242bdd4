"""What `cache: true` keeps on a runner between runs. docs/cache.md gives the rules."""
