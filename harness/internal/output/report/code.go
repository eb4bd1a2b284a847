package report

// Code writes text as a Markdown span in which nothing is markup, a link or a mention. It is safe in a table.
func Code(text string) string { return code(text) }

// CodeBlock writes lines as a fenced Markdown block that none of them can close.
func CodeBlock(language string, lines []string) string {
	text := plain(func(p Printer) { p.Lines(lines) })
	ticks := fence(text, 3)
	return ticks + language + "\n" + text + ticks + "\n"
}
