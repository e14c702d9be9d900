"""Reading a workbook, and adding to it without losing what else it holds."""
