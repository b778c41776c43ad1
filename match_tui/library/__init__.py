"""The public interface, which `match_tui` exports."""
