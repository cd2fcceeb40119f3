install_headers('evtap.h')
