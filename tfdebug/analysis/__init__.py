"""Questions put to the record table: table in, result out."""
