"""Reading an HTML page back."""

from html.parser import HTMLParser

import numpy as np
import pandas as pd


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text, self.tables, self._cell = [], [], "", [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self._cell = ""

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.tables[-1][-1].append(self._cell)
            self._cell = None

    def handle_data(self, data):
        self.text += data
        if self._cell is not None:
            self._cell += data

    def table(self, *headings):
        """The first table with these headings, as a frame of text."""
        head, *body = next(each for each in self.tables if set(headings) <= set(each[0]))
        return pd.DataFrame(body, columns=head)


def figures(column):
    """A column of a table as numbers, with percentages as shares."""
    plain = column.str.replace(",", "").str.replace("\N{MINUS SIGN}", "-")
    return plain.str.rstrip("%").astype(float).to_numpy() / np.where(plain.str.endswith("%"), 100, 1)
