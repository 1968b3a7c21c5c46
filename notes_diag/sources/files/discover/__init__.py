"""Which files there are, and which of them make up each log.

catalog walks what a selector reaches, and unfolding adds the folders in bundles. generations reads one name,
placing reads it among its neighbours, and families makes logs of them, with evidence from the records
where names leave doubt.
"""
