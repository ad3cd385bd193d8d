broker: null          # where `live` sends its events: mqtt://HOST[:PORT], or mqtts://HOST[:PORT] for TLS. null sends nothing
topic: null           # what each topic begins with; null is rgbdgpu/COMPUTER/FOLDER, by this computer's name and OUT's
username: null
password_file: null   # holds the password alone, which so stays out of every command line and run
ca_file: null         # the certificate of the authority that signed the broker's; null trusts those that the system does
cert_file: null       # for a broker that asks for a client certificate,
key_file: null        # and its key, if that is in a file of its own
counts_s: 1.0         # the least time between two events of counts
max_waiting: 50000    # events of each kind that wait for the broker; beyond that, the oldest are left out
