"""The device "cuda" for any build of torch. docs/dev/architecture.md says how its parts fit."""
