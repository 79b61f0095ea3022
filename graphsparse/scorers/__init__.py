"""Link scores."""
