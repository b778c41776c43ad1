"""The forms in which people keep policies. Each module is imported only when its form is met."""
