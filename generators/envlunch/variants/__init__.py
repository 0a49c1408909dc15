"""Plans near a reference, for the gates: shortcuts that must fail, and twins that must not be punished."""
