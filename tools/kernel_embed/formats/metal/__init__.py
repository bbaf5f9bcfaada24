"""Apple's Metal sources and libraries."""
