"""An evaluation as one offline HTML page."""
