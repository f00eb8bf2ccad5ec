def make(root, *names):
    """Files that hold their own names: finding and labelling never look at pixels."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(name.encode())
    return root


def column(corpus, name):
    """{path: value} of one column."""
    return dict(zip(corpus.table["path"], corpus.table[name], strict=True))
