"""A scene as surfels and planes, and the network that decides how far each of them extends."""
