"""Drives a real coding-agent CLI offline against a scripted model. `src/agent.rs` is its caller."""
