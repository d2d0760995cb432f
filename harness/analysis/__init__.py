"""From observed runs to a verdict. The runs may be live, saved or from another tool."""
