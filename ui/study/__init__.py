"""The Study screen: many scenes by many methods."""
