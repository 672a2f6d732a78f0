"""Pictures of boards, the widget and the plot style."""
