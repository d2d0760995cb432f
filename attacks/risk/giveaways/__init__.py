"""Ways to name people that need no matching: ids, order and attributes.

The matching starts from the nodes that they name, unless those are most of the people. Agreement that a proper shuffle
would produce by chance is not reported.

- ids: the published ids are the original's ids or values, or hold an unsalted digest of one or of a few joined (MD5,
  SHA-1, SHA-2, SHA-3, SHAKE, BLAKE2, CRC-32 or a name-based UUID), whole, cut short or as a remainder, in hexadecimal,
  Base32, Base64 or decimal. A person's place in the original's order counts as a value.
- id pattern: their first or last number or word is the original's, an id or a value of the original is buried in them,
  or their numbers are worked out from the original's, as by an offset, a multiple with a remainder or XOR.
- id rank, node order: sorting the ids, or the order of the nodes, follows the original's ids, its file order, its
  degrees, one of its node columns or each node's lowest value in an edge column, forwards or backwards.
- edge order: the edges follow the original's rows or one of its edge columns, or were sorted before the ids were
  replaced; or the two ends of each follow the original's order or that of one of its columns.
- node attribute, edge attribute: a value can be looked up in any column of the original. A node's value is also looked
  up among the ids, and once hashed or wrapped in text. A value that k people share counts 1/k, and one that over a
  tenth share counts nothing.
"""
