"""A small window from which one file can be dragged, as from a file manager.

It runs on the system's Python, which has GTK's bindings: python3 file_window.py FILE LEFT
"""

import sys
from pathlib import Path

import gi

gi.require_versions({"Gtk": "3.0", "Gdk": "3.0"})
from gi.repository import Gdk, Gtk  # noqa: E402

address, left = Path(sys.argv[1]).as_uri(), int(sys.argv[2])
icon = Gtk.EventBox()
icon.drag_source_set(Gdk.ModifierType.BUTTON1_MASK, [], Gdk.DragAction.COPY)
icon.drag_source_add_uri_targets()
icon.connect("drag-data-get", lambda _icon, _drag, data, *_: data.set_uris([address]))
window = Gtk.Window(default_width=100, default_height=100, child=icon)
window.connect("map-event", lambda *_: print("ready", flush=True))
window.move(left, 0)
window.show_all()
Gtk.main()
