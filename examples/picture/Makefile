# Paints rings.png, and writes its edges to edges.png. For a picture of your own:
#
#     make PICTURE=photo.png WIDTH=1920 HEIGHT=1080
SPIRLIFT = spirlift
PICTURE = rings.png
WIDTH = 320
HEIGHT = 240
RUN = $(SPIRLIFT) run filters.cl --global $(WIDTH),$(HEIGHT)
BLANK = zeros:u8:$(HEIGHT)x$(WIDTH)x4

.PHONY: edges.png
edges.png: $(PICTURE)
	$(RUN) --kernel edges $(PICTURE) $(BLANK) --save out=$@

rings.png:
	$(RUN) --kernel paint $(BLANK) --save picture=$@
