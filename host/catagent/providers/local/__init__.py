"""Models that run in the host's own process, on mistral.rs. Needs the `local` extra."""
