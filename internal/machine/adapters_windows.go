package machine

import "golang.org/x/sys/windows"

func presentAdapters() (adapters []Adapter) {
	displayClass := windows.GUID{
		Data1: 0x4d36e968, Data2: 0xe325, Data3: 0x11ce, Data4: [8]byte{0xbf, 0xc1, 0x08, 0x00, 0x2b, 0xe1, 0x03, 0x18},
	}
	devices, err := windows.SetupDiGetClassDevsEx(&displayClass, "", 0, windows.DIGCF_PRESENT, 0, "")
	if err != nil {
		return nil
	}
	defer devices.Close()
	for i := 0; ; i++ {
		device, err := devices.EnumDeviceInfo(i)
		if err != nil {
			return adapters
		}
		id, _ := devices.DeviceInstanceID(device)
		description, _ := devices.DeviceRegistryProperty(device, windows.SPDRP_DEVICEDESC)
		name, _ := description.(string)
		adapters = append(adapters, Adapter{id, name})
	}
}
