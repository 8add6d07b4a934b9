# Each half waits until the other has started, so this ends only if they run at once. The inner
# make gets its second job from the outer one's jobserver.
all:
	@$(MAKE) --no-print-directory -f $(MAKEFILE_LIST) whole

whole: left right
	@cat left right

left right:
	@touch $@.started
	@until test -e left.started -a -e right.started; do sleep 0.01; done
	@echo $@ half >$@
