"""Notes as hospitals store them: HTML, RTF, Markdown, or text with HL7's and Excel's escapes."""
