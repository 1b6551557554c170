"""What users get for a slide: tables, a report and a record, in one folder."""
