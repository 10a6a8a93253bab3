"""Runs models inside the host process with mistral.rs. This needs the optional `local` dependencies."""
