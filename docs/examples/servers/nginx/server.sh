# Runs nginx, and five times gives it a new configuration, whose number is the answer to any request.
configure() {
    echo "return 200 '$1\\n';" >version.conf
}

configure 0
nginx -p . -c nginx.conf -e stderr &
for version in 1 2 3 4 5; do
    sleep 0.2
    configure $version
    kill -HUP $!
done
wait $!
