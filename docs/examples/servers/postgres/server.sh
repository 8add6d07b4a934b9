# The first boot makes the database. The arguments go to the server.
if [ ! -d data ]; then
    initdb -D data --no-locale --no-sync --auth trust --username postgres --wal-segsize 1
    echo 'host all all all trust' >>data/pg_hba.conf
    postgres --single -D data postgres <tables.sql
    sync
fi
# A power loss can leave this empty, and the server then refuses to start.
rm -f data/postmaster.pid
exec postgres -D data -h '*' -k '' -c shared_buffers=1MB -c max_connections=10 "$@"
