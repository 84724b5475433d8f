"""Many scenes by many methods: running them, their statistics, and the tables and figures of a paper."""
