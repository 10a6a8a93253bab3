"""Runs models in child processes with mistral.rs. This needs the optional `local` dependencies."""
