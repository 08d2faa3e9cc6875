"""Recode a certificate's lines for what the rest of it says. docs/context.md is the reference."""
